"""A silent trial: run a fixed model beside the ward, log its alerts, and see whether it holds."""
