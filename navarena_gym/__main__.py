from navarena_gym.cli.main import main

main(prog_name="navarena")
