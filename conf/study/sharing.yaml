title: One set of templates for detection and pose, or two
shared: [refiner=null, verifier=null]
tables:
  guided:
    title: Guided detection on the pose templates' views, and on 42 of its own
    show: [time, onboarding]
    axes:
      templates:
        shared: [detector=guided]
        separate: [detector=guided_separate]
  cnos:
    title: CNOS on the pose templates' views, and on its own 42
    show: [time, onboarding]
    axes:
      templates:
        shared: [detector=cnos, detector.templates=pose]
        separate: [detector=cnos, detector.templates=own]
