"""What each release stored and offered, which every later version must still honour.

These tests use only public names, the command line and plain redis-py, so that they outlive any
change to the insides. Later versions may add to what is recorded here, but take nothing away.
"""
