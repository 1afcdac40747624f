"""Bearings heard from beside the track, as a train passes."""
