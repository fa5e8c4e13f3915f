"""Models as files: tansig's own JSON, an exported Python function, and MATLAB's saved networks."""
