"""Short forms of the patches that programs wrote: lock files, source maps, notebook outputs."""
