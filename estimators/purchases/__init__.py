"""Purchase timing, amounts and lapse, as sampler blocks and the presets built from them."""
