title: Templates and correspondences
shared: [refiner=null, verifier=null]
tables:
  templates:
    title: AR and time against the template count
    axes:
      method: [default, paper]
      matcher.templates: [25, 50, 100, 200, 300, 450, 600] # a method stops at its own views.count
  pairs:
    title: AR and time against the correspondence count
    axes:
      method: [default, paper]
      matcher.pairs: [4, 8, 16, 24, 32, 64]
