"""All that serves only VisTrails files. The core reaches it through `sources.vistrails` alone."""
