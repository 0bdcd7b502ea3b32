"""From labelled files to batches: cards, scenes, transforms and input features."""
