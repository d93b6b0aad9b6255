"""The families of model. A protocol lists those that it trains."""
