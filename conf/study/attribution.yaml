title: Where accuracy is lost
tables:
  attribution:
    title: AR when an oracle replaces one step
    split: symmetry
    show: []
    axes:
      dataset: [lmo, tless]
      oracle for:
        nothing: []
        mask: [detector=gt]
        view: [oracle=view]
        matches: [oracle=matches]
        choice: [oracle=choice]
