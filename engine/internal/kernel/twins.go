package kernel

var product = productGo
var transpose = transposeGo
var addScaled = addScaledGo
var elu = eluGo
var eluBack = eluBackGo
var gated = gatedGo
var gatedBack = gatedBackGo
var addDropout = addDropoutGo
var adam = adamGo
var lookup = lookupGo
var lookupBack = lookupBackGo
var normalize = normalizeGo
var normalizeBack = normalizeBackGo
var softmax = softmaxGo
var softmaxBack = softmaxBackGo
