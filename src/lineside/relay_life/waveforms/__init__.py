"""Make and break waveforms: measuring them, and simulating the relays that give them."""
