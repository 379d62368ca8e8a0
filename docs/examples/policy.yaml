apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: packing
    pluginConfig:
      - name: HighNodeUtilization
        args:
          thresholds: {cpu: 20, memory: 20}
    plugins:
      balance:
        enabled: [HighNodeUtilization]
