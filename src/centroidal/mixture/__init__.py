"""Mixtures of Gaussians and latent classes: the one EM loop, its starts and its search."""
