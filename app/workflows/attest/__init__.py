"""The query model: training, publishing, serving and analysing it."""
