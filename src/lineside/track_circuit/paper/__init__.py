"""The method of "Method for Fault Diagnosis of Track Circuits Based on a Time-Frequency Intelligent
Network", its comparisons, and its tables and figures.
"""
