"""What a quick pass leaves out, and when that makes it doubt its verdict."""
