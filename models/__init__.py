"""Arrays and DGL graphs in, trained models and figures out."""
