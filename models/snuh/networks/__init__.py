"""The networks and their training step. These import torch alone, and run on any device."""
