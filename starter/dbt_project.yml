name: 'starter_project'
version: '1.0.0'
profile: 'starter_profile'

clean-targets: [target]
