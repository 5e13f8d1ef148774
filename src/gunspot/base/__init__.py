"""What every other folder needs: errors, safe writes, progress, threads and the cache."""
