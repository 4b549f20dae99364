"""Past local optima: moving centres, breeding solutions, and summaries to do it on."""
