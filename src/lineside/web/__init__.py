"""The fleet in a browser and over HTTP: a thin front on `lineside.fleet`."""
