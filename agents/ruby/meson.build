configure_file(input: 'hotline-ruby.rb', output: 'hotline-ruby.rb', copy: true,
               install: true, install_dir: agent_folder)
