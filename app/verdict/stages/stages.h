#pragma once

#include "app/verdict/deployment.h"
#include "app/verdict/verdict.h"

// The stages of vLLM's start-up, in their order. Each adds what it would refuse, and assumes that the rest holds.
namespace headcheck {

/// What Headcheck does not model.
void noteWhatIsNotModelled(const Deployment& deployment, Verdict& verdict);

/// The variables, then ModelConfig, CacheConfig and ParallelConfig.
void checkModelConfig(const Deployment& deployment, Verdict& verdict);
/// SpeculativeConfig.
void checkDrafterConfig(const Deployment& deployment, const Speculation& speculation, Verdict& verdict);
/// SchedulerConfig, the backend's name, VllmConfig, and the budget for images.
void checkEngineConfig(const Deployment& deployment, Verdict& verdict);

/// The worker builds the target, then the drafter, and each layer picks its backend. Sets `verdict.layers`.
void buildModel(const Deployment& deployment, Verdict& verdict);

/// The backends' metadata builders. Needs `verdict.memory`.
void warmUp(const Deployment& deployment, Verdict& verdict);

/// Sets the outcome and the headline from the findings.
void conclude(const Deployment& deployment, Verdict& verdict);

}  // namespace headcheck
