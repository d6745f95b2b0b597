from pipelines.params.section import Count, Positive, Section, Seed, Several


class ReplicaParams(Section):
    sample_seed: Seed
    tasks: Count
    search_tasks: Count
    learning_rates: Several[Positive]
    seeds: Several[Seed]
    steps: Count
