# PointCaM's ablation of how UPS alters a patch. A uniform rotation turns by up to half a circle.
recipe: demo
set:
  openset.method: pointcam
  openset.ups: {rotation: 0, translation: 0}
variants:
  rotation 1/4: {set: {openset.ups.rotation: 0.25}}
  rotation 1/2: {set: {openset.ups.rotation: 0.5}}
  rotation: {set: {openset.ups.rotation: 1}}
  translation 1/4: {set: {openset.ups.translation: 0.25}}
  translation 1/2: {set: {openset.ups.translation: 0.5}}
  translation: {set: {openset.ups.translation: 1}}
  rotation and translation: {set: {openset.ups: {rotation: 1, translation: 1}}}
  scaling: {set: {openset.ups.scale: 0.5}}
  noise: {set: {openset.ups.noise: 0.05}}
