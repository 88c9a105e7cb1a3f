# Every key is optional. A commented line shows a key's default; docs/configuration.md has the details.
# A dataset may override features, methods, seeds, keep_frames and training.

# Backbones: a preset, or a model (or a list of them) for each of audio, image and video.
#   light   Whisper-tiny and ResNet-18, two frames a snippet
#   strong  Whisper-base, SigLIP-base and DINOv2-base, one frame a snippet
#   paper   VGGish, ResNet-152 and R(2+1)D-18, as in the HAD paper
features: light

methods: [finetune, had, ridge, joint]
seeds: [0]

# Keep decoded frames (12 MB or more a clip), so that a new backbone need not decode again.
keep_frames: false

# avk100, avk200 and avk400 are built in and look for Kinetics-400 in data/kinetics400.
# To use a copy elsewhere, write `avk100: {root: /path/to/kinetics}` here.
datasets:
  # mine:
  #   root: data/mine       # required
  #   layout: folders       # folders, table or kinetics
  #   table: clips.csv      # for the table layout, under the root: path, label; optional split, group, start, end
  #   classes: null         # use a seeded choice of this many classes; null for all
  #   split:                # used where the dataset gives none
  #     val: 0.0
  #     test: 0.25
  #     seed: 0
  #     ignore_given: false
  #   base_classes: null    # null for about half
  #   phases: null          # increments that a run without a target builds; null for up to 5
  #   memory: null          # exemplars in all; null for 10 a class
  #   class_order: 1993     # a seed, per_seed, or a list of every class
  #   note: ""              # shown with the results

# The network and its optimiser. The built-in datasets have the paper's values unless a key is set here.
training:
  # head: cosine            # cosine or linear
  # head_init: class_means  # class_means or random
  # standardize: true       # centre and scale each stream by the base phase's training clips
  # modality: both          # both, sound or picture
  # width: 512
  # dropout: 0.1
  # learning_rate: 0.00003
  # batch_size: 16
  # epochs: 10
  # min_steps: 30           # a phase with few clips gets more epochs

# A method's own settings (docs/methods.md), under its name or under a new name for `methods`:
#   had: {eta: 10}
#   had_no_noise: {method: had, noise: 0}
variants:

compute:
  # device: auto            # auto, cpu or cuda
  # precision: auto         # auto tries 16 bits and keeps them at cosine 0.999; or float32
  # batch_clips: 2000       # clips in one extraction job
  # weights_dir: weights    # searched before anything is downloaded
