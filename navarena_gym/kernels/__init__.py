"""What compiled code is built from: the decorators, vector lanes, raw memory, threads and packed buffers."""
