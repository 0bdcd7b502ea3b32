"""Using a trained model: storing it, predicting with it and evaluating it."""
