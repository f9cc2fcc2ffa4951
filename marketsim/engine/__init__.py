"""The market contract, the period loop, the Mesa model, and the exact graders."""
