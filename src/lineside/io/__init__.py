"""Files in and out: recordings, tables and manifests."""
