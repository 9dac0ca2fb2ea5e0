"""LayerNorm, RMSNorm and L2 normalisation, where a model spells them out in arithmetic."""
