"""What is to be run, as pure data: steps, versions, and the jobs that select from them."""
