# T1 at the size of its source: Qwen3-0.6B on the 120 evaluation tasks of ARC-AGI-2. It needs GPUs.
# The source gives no settings, so these are a starting point, and have not been run.

qwen.start: Qwen/Qwen3-0.6B
qwen.tasks.held_out: &held_out {split: arc2/eval, max_side: 30, tasks: 120}
qwen.tasks.development: &development {split: arc2/train, max_side: 30, tasks: 24}
qwen.tasks.pretraining: {splits: [arc2/train, arc1/train, arc1/eval], max_side: 30}
qwen.pretraining: {steps: 20000, batch: 8, learning_rate: 0.0001, max_tokens: 8192, seed: 0}
qwen.adaptation.steps: 128
qwen.adaptation.max_side: 30
qwen.search: &search
  slow: {learning_rate: 0.00005}
  middle: {learning_rate: 0.0002}
  fast: {learning_rate: 0.0008}

wrong_token.model: results/qwen_pretrain/model
wrong_token.tasks: {seed: 0, held_out: *held_out, development: *development}
wrong_token.adaptation: {steps: 128}
wrong_token.search: *search
