"""The families of models. A protocol lists those that it trains."""
