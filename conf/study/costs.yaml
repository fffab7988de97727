title: Time and storage
tables:
  costs:
    title: Seconds per image in each stage, and the cost of onboarding an object
    show: [stages, onboarding]
    axes:
      method: [default, paper]
