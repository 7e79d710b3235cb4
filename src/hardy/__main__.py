from hardy.cli import app

app(prog_name="hardy")
