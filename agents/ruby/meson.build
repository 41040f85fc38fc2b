import('fs').copyfile('hotline-ruby.rb', install: true, install_dir: agent_folder)
