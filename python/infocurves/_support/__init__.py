"""What every layer needs: checks, seeds, memory, progress and devices."""
