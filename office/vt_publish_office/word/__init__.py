"""Live results in Word documents."""
