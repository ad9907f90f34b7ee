"""The same problems over shards, on Dask. Nothing here imports Dask until it is needed."""
