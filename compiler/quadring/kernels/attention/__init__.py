"""Multi-head attention over the pixels of a feature map."""
