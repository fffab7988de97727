title: ZS6D, reproduced
shared: [method=paper]
tables:
  paper:
    title: AR of every run
    show: [time, published]
    axes:
      dataset: [lmo, ycbv, tless]
      detector: [cnos, gt]
