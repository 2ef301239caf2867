debian default-jre-headless
need_sumac
SUMAC=$sumac integrations/spark/test.sh
