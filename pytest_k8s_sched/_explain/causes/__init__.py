"""Why a pod, a rollout or a drain does not get on, in the user's own objects and numbers."""
