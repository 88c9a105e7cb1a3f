# Every key is optional, and a commented line shows a key's default. In avlearn's manual, docs/configuration.md has the
# details, and docs/glossary.md explains the terms.
# A dataset's entry may override any key except datasets, variants and compute. A key that you set at the top level also
# overrides a built-in dataset's own value.

# The backbones, which are the pretrained networks that turn each snippet (a tenth of a clip) into features.
# Name a preset, or a model (or a list of them) for each of audio, image, video, patch, focal and flow.
#   light   Whisper-tiny and ResNet-18, two frames a snippet
#   balanced   Whisper-tiny and SigLIP-base, three frames a clip; it reads names, and is `avlearn learn`'s default
#   strong  Whisper-base, SigLIP-base and DINOv2-base, one frame a snippet
#   light_motion, strong_motion   those two with ResNet-18 on optical flow, for events that are movements
#   paper   VGGish, ResNet-152 and R(2+1)D-18, as in the HAD paper
#   three_stream, three_stream_light   AlexNet, or ResNet-18, on action patches, focal images and TV-L1 flow
#   violence   VGG-16 and GoogLeNet, as in the MediaEval paper
# The built-in datasets default to their paper's preset, and others to:
# features: light

# The methods to compare. Each is trained once for each seed.
# methods: [finetune, had, ridge, joint]
# seeds: [0]

# How many old clips (exemplars) the three-stream paper's baselines and studies keep for each class.
# Other methods divide a dataset's `memory` among the classes instead.
# exemplars_per_class: 5

# Keep decoded frames (12 MB or more a clip), so that a new backbone need not decode again.
# keep_frames: false

# Stop before training if more than this share of a dataset's files cannot be read.
# max_unreadable: 0.2

# These datasets are built in, and are looked for under data/:
# ave, avk100, avk200, avk400, extra_avk, ave_ci, ks_ci, vs100_ci, kinetics400, ucf101, hmdb51 and mediaeval2015.
# To use a copy elsewhere, write `avk100: {root: /path/to/kinetics}` here.
datasets:
  # mine:
  #   root: data/mine       # required
  #   layout: folders       # folders, table, kinetics, kinetics600_new, ave, vggsound, ucf101, hmdb51 or liris
  #   table: clips.csv      # for the table layout, under the root: path, label; optional split, group, start, end
  #   annotations: null     # the folder of the official lists, if it is not under the root
  #   fold: 1               # which official split of ucf101 or hmdb51
  #   classes: null         # a list of the classes to use, or how many to take by a seeded choice; null for all
  #   clips_per_class: null # and of this many clips in each
  #   npy: null             # features in place of videos, such as {audio: feats/vggish, image: feats.h5/res152}
  #   split:                # used where the dataset gives none
  #     val: 0.0            # also taken from a given training side, if no validation clips are given
  #     test: 0.25
  #     seed: 0
  #     ignore_given: false
  #   base_classes: null    # classes in the first phase; null for about half
  #   phases: null          # how many phases follow it, unless a target says; null for up to 5
  #   classes_per_phase: null   # in place of those two: one size for all phases, or a list of sizes
  #   memory: null          # how many old clips a method may keep in all; null for 10 a class
  #   class_order: 1993     # the order of learning: a seed, per_seed, or a list of every class
  #   positive: null        # a label to detect, in place of learning classes in phases
  #   descriptions: {}      # for methods that read names, such as {c3: a dog barking, c4: [a cat, a kitten]}
  #   note: ""              # shown with the results
  #   title: null           # what the comparison of all datasets calls it
  #   method_defaults: {}   # built-in methods' settings on this dataset, such as {had: {eta: 10}}

# The network and its optimiser. Built-in datasets and three-stream methods have defaults of their own.
training:
  # network: attention      # attention, sound_guided, ts_lstm or chunked_lstm
  # segments: 6             # how many parts the LSTM networks divide a clip into
  # head: cosine            # cosine, linear or proxies
  # head_init: class_means  # class_means, similar or random
  # standardize: true       # centre and scale each stream by the base phase's training clips
  # modality: both          # both, sound or picture
  # streams: null           # such as [image, flow]; null for all
  # width: 512
  # dropout: 0.1
  # learning_rate: 0.00003
  # batch_size: 16
  # epochs: 10
  # min_steps: 30           # a phase with few clips gets more epochs, until it has this many steps
  # optimizer: adam         # adam, adamw or sgd
  # weight_decay: 0.0
  # sgd_momentum: 0.9
  # schedule: constant      # of the learning rate in each phase: constant, cosine, or steps
  # milestones: [0.5, 0.75] # for steps: the shares of a phase's epochs after which the rate falls to a tenth
  # keep_epoch: last        # or best, or best_on_new_classes, which go by validation clips
  # train_cnn: false        # train the last layers of the patch, focal and flow backbones in the base phase
  # cnn_learning_rate: 0.000005

# For datasets with a `positive` label (docs/detection-system.md).
detection:
  # words: 4096             # the size of the vocabulary of sounds; smaller if there is little sound
  # gaussians: 256          # the same for the Fisher vectors
  # vocabulary_frames: 200000   # the most frames of sound, at 100 a second, that those two are fitted on
  # rounds: 10              # SVMs for each bag, each against the negatives that are hardest so far
  # bags: 5                 # the positive examples are divided into bags, and at most this many are used
  # bag_size: 500
  # costs: [1, 0.1, 10]     # the SVMs' C, chosen for each run on validation clips
  # smoothing: 3            # frames or segments in the moving average

# A method's own settings (docs/methods.md), under its name or under a new name for `methods`:
#   had: {eta: 10}
#   had_no_noise: {method: had, noise: 0}
# An entry may also have a title for tables, features of its own, and values to choose among on validation clips:
#   had_tuned: {method: had, title: HAD (tuned), features: strong, search: {eta: [5, 25]}}
variants:

compute:
  # device: auto            # auto, cpu or cuda
  # precision: auto         # float32, or auto to use fewer bits where they give nearly the same features
  # batch_clips: 2000       # clips in one extraction job
  # weights_dir: weights    # searched before anything is downloaded
  # mirror: null            # a server that has the datasets' archives at their usual paths
