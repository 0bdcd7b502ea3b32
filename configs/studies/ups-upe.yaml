# PointCaM's ablation of its two parts.
recipe: demo
set: {openset.ups.rotation: 0.1}
variants:
  neither: {set: {openset.method: none}, scores: [msp, maxlogit]}
  UPS: {set: {openset.method: pointcam, openset.upe.alpha: 0}, scores: [msp, maxlogit, extra]}
  UPS and UPE: {set: {openset.method: pointcam}, scores: [msp, maxlogit, extra, upe]}
