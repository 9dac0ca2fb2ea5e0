"""Multi-head attention over the pixels of feature maps, and the operators that it can run."""
