# From the checkout: docker build -f docker/Dockerfile -t my_submission .
FROM python:3.11-slim
WORKDIR /opt/navarena
COPY . .
RUN pip install --no-cache-dir ".[ppo]"
ENV CONFIG_FILE=/opt/navarena/docker/agent.yaml OUTPUT_DIR=/results SPLIT=minival
CMD ["sh", "docker/evaluate_agent.sh"]
