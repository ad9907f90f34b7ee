"""The four structured learners, and the way from their arguments and data to a loss."""
