"""Does all I/O for a service: the store, the bus, HTTP, auth and model servers."""
