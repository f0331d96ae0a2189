"""The live page: a feed polled into a city, and what dispatchers and drivers need from it, served over HTTP."""
